"""The pages that Django's own handler serves. `reach.api.urls` is dispatched apart from these."""

from django.contrib import admin
from django.urls import path, re_path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerView

from reach.console import site
from reach.console.pages.people import change_own_password

site.register_pages()

urlpatterns = [
    path("", RedirectView.as_view(url="/admin/")),
    re_path(r"^admin/(?:skills|audit|auditlog|auth|gateway)/$", RedirectView.as_view(url="/admin/")),
    path("admin/password_change/", admin.site.admin_view(change_own_password)),
    path("admin/", admin.site.urls),
    path("api/schema", SpectacularAPIView.as_view(urlconf="reach.api.urls"), name="schema"),
    path("api/docs", SpectacularSwaggerView.as_view(url_name="schema")),
]
