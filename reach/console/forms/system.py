from typing import Any, get_args

from django import forms
from django.db.models import Model
from django.utils.translation import gettext_lazy as _

from adapters.auth import HmacAuth
from adapters.spec import Mistake
from reach.console.forms.catalogue import CatalogueForm, same_names
from reach.console.forms.fields import Paragraph, Secret, choice, flag, line, whole_number
from reach.console.forms.rows import Pairs, Rows
from skills import credentials
from skills.changes import Changes
from skills.error_rules import RuleCode
from skills.models import Credential, System
from skills.registry import SKILLS, SYSTEMS

SECRETS = {"secret": "auth.secret", "client_key": "tls.client_key", "proxy_password": "proxy.password"}
FIELDS_BY_AUTH_TYPE = {
    "none": {},
    "bearer": {},
    "basic": {"username": "username"},
    "api_key": {"key_name": "name", "key_in": "in", "key_prefix": "prefix"},
    "hmac_signature": {
        **same_names("key_id", "algorithm", "encoding", "string_to_sign"),
        "signature_headers": "headers",
        "signature_query": "query",
    },
}


class _ErrorRuleRow(forms.Form):
    when = line(_("When (CEL)"), required=True)
    code = choice(_("Answer with"), get_args(RuleCode))
    message = line(_("Its words (CEL)"))
    no_effect = flag(_("A write did not happen"), switch=False)


class _SecretFields(CatalogueForm):
    kind = SYSTEMS

    secret = Secret(_("Secret"))
    client_key = Secret(_("Client certificate's key"), multiline=True)
    proxy_password = Secret(_("Proxy password"))


class SystemForm(_SecretFields):
    keys = {
        **same_names("name", "description", "enabled", "base_url", "headers", "user_header", "charset"),
        **same_names("max_reply_bytes", "error_rules", "detect_failures"),
        **SECRETS,
        **{name: f"auth.{key}" for fields in FIELDS_BY_AUTH_TYPE.values() for name, key in fields.items()},
        "auth_type": "auth.type",
        "ca": "tls.ca",
        "client_cert": "tls.client_cert",
        "proxy_url": "proxy.url",
        "proxy_username": "proxy.username",
    }

    description = Paragraph(_("Description"), rows=2)
    auth_type = choice(
        _("Type"),
        [
            ("none", _("None")),
            ("bearer", _("Bearer token")),
            ("basic", _("User name and password")),
            ("api_key", _("API key")),
            ("hmac_signature", _("HMAC signature")),
        ],
    )
    username = line(_("User name"))
    key_name = line(_("Key's name"), _("X-API-Key if empty."))
    key_in = choice(_("Sent in"), [("header", _("Header")), ("query", _("Query"))])
    key_prefix = line(_("Prefix"), _("Goes before the key, with any space that belongs between them."), strip=False)
    key_id = line(_("Key id"), _("Available as {key_id}."))
    algorithm = choice(_("Algorithm"), get_args(HmacAuth.model_fields["algorithm"].annotation))
    encoding = choice(_("Encoding"), get_args(HmacAuth.model_fields["encoding"].annotation))
    string_to_sign = Paragraph(
        _("String to sign"),
        _(
            "It can use {method} {host} {path} {query} {target} {sorted_params} {content_type} {body} {body_sha256} "
            "{body_md5} {timestamp} {timestamp_ms} {date} {nonce} {key_id} {secret}."
        ),
        rows=4,
        initial=HmacAuth.model_fields["string_to_sign"].default,
    )
    signature_headers = Pairs(
        _("Signature headers"),
        _("Add a header"),
        _("With none, X-Timestamp: {timestamp} and X-Signature: {signature}."),
    )
    signature_query = Pairs(_("Signature query fields"), _("Add a query field"))
    user_header = line(_("User header"), _("Tells the system whom each call is for, such as X-Operator."))
    headers = Pairs(_("Fixed headers"), _("Add a header"))
    error_rules = Rows(
        _ErrorRuleRow,
        _("Error rules"),
        _("Add a rule"),
        _("The first match wins. A rule sees status, headers and body: body.code == 40001"),
    )
    detect_failures = flag(
        _("Notice failures inside HTTP 200"),
        _("success: false, a non-zero errcode, or a negative status with a message."),
    )
    charset = line(_("Character set"), _("For replies that declare none. utf-8 if empty."))
    max_reply_bytes = whole_number(_("Largest reply (bytes)"), _("Once decompressed. 10 MiB if empty."))
    ca = Paragraph(_("Private CA"), _("PEM text. With it, no other authority is trusted for this system."))
    client_cert = Paragraph(_("Client certificate"), _("PEM text."))
    proxy_url = line(_("Proxy"), _("Such as http://proxy.internal:3128"))
    proxy_username = line(_("Proxy user name"))

    class Meta:
        model = System
        fields = ["name", "enabled", "base_url"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial.setdefault("auth_type", "none")
        self.initial.setdefault("detect_failures", True)

    def document(self) -> dict[str, Any]:
        document = super().document()
        # The fields of the other types are hidden, but the browser still sends them.
        auth = document.get("auth", {})
        auth_type = auth.get("type", "none")
        keys = [*FIELDS_BY_AUTH_TYPE[auth_type].values(), *(["secret"] if auth_type != "none" else [])]
        document["auth"] = {"type": auth_type, **{key: auth.get(key) for key in keys}}
        return document

    def store(self, changes: Changes) -> Model:
        SKILLS.check_fit(self.spec)
        return super().store(changes)


class CredentialForm(_SecretFields):
    keys = SECRETS

    class Meta:
        model = Credential
        fields = ["system"]

    def stored_document(self) -> dict[str, Any]:
        return {}

    def document(self) -> dict[str, Any]:
        system = self.cleaned_data.get("system") or self.instance.system
        document = credentials.document_of(system)
        needed = credentials.spec_of(system).secret_slots()
        given = {slot: self.cleaned_data[name] for name, slot in SECRETS.items() if self.cleaned_data[name]}
        if not self.instance.pk and system.credentials.filter(role=None, user=None).exists():
            raise Mistake(str(_("This system already has a credential. Change that one.")))
        if not given and not self.instance.pk:
            raise Mistake(str(_("Enter a secret.")), "auth", "secret")
        for slot, secret in given.items():
            section, key = slot.split(".")
            if slot not in needed:
                raise Mistake(str(_("This system's settings do not use such a secret.")), section, key)
            document[section] = {**document[section], key: secret}
        return document

    def store(self, changes: Changes) -> Model:
        return Credential.objects.get(system=super().store(changes).pk, role=None, user=None)
