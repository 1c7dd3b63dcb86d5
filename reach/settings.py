from pathlib import Path
from typing import Any

from django.utils.functional import lazy
from django.utils.module_loading import import_string

from reach import environment

_PACKAGE = Path(__file__).parent

HOME = environment.home()
KEYRING_PATH = HOME / "keyring.json"
CHECKPOINT_FOLDER = HOME / "checkpoints"
REDIS_URL = environment.redis_url()
EMBEDDED = not REDIS_URL
LANE = environment.lane()

DATABASES = environment.databases()
DATABASE_ROUTERS = ["audit.databases.TrailRouter"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "reach",
    "unfold",
    "unfold.contrib.filters",
    # The pages are registered when the console is first served, which spares every command their imports.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "auditlog",
    "guardian",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "audit",
    "skills",
    "reach.gateway",
]

# For the console and the reference pages. Calls to /api/v1 skip all of it: see reach/asgi.py.
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "reach.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # Inside the package in a wheel, beside it in a checkout.
        "DIRS": [_PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 3600

# Lazy, because `reach init` loads the settings before there is a keyring.
SECRET_KEY = lazy(lambda: import_string("skills.keyring.keyring")().console_secret, str)()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if _public := environment.public_url():
    ALLOWED_HOSTS.append(_public.netloc.removesuffix(f":{_public.port}"))
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"
SESSION_COOKIE_AGE = 12 * 3600
SESSION_COOKIE_NAME = "reach_session"
CSRF_COOKIE_NAME = "reach_csrf"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000

AUTH_USER_MODEL = "skills.User"
AUTHENTICATION_BACKENDS = ["django.contrib.auth.backends.ModelBackend", "guardian.backends.ObjectPermissionBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
ANONYMOUS_USER_NAME = None
LOGIN_URL = "/admin/login/"
LOGIN_REDIRECT_URL = "/admin/"

TIME_ZONE = environment.time_zone()
LANGUAGE_CODE = environment.language()

REST_FRAMEWORK: dict[str, Any] = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Agent-Reach",
    "DESCRIPTION": "Call a company's systems for a user, under policy and on the record.",
    "VERSION": "1",
    "TAGS": [{"name": "calls"}, {"name": "invocations"}],
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}
UNFOLD = {
    "SITE_TITLE": "Agent-Reach",
    "SITE_HEADER": "Agent-Reach",
    "SITE_SYMBOL": "hub",
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": f"{STATIC_URL}reach/icon.svg"}],
    "SITE_URL": None,
    "SHOW_VIEW_ON_SITE": False,
    "STYLES": [f"{STATIC_URL}reach/console.css"],
    "DASHBOARD_CALLBACK": "reach.console.navigation.first_page",
    "SIDEBAR": {"navigation": "reach.console.navigation.sidebar"},
}

LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "reach.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}, "reach": {"level": "INFO"}, "_granian": {}},
}
