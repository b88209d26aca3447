"""The server's settings. Each is read from TRUEBOARD_<NAME>, and docs/reference/server.md lists them."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from pydantic import AnyHttpUrl, Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

_NEEDED_WITH = {"smtp_host": ("mail_from", "public_url"), "oidc_issuer": ("oidc_client_id", "public_url")}


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TRUEBOARD_", env_ignore_empty=True)

    home: Path = Path("~/.trueboard")
    database_url: SecretStr | None = None
    pool_cache_mb: int = Field(default=512, ge=0)
    team_storage_mb: int = Field(default=10_240, ge=1)
    model_seconds: float = Field(default=30, gt=0, le=86_400)
    model_memory_mb: int = Field(default=2048, ge=512)
    models_at_once: int = Field(default=2, ge=1)
    plugins: Annotated[list[Path], NoDecode] = []
    registrations_per_minute: int = Field(default=1200, ge=1)
    failed_sign_ins_per_minute: int = Field(default=600, ge=1)
    refused_uploads_per_minute: int = Field(default=300, ge=1)
    log_requests: bool = True
    client_source: str | None = None
    public_url: AnyHttpUrl | None = None  # `serve` puts its own address here, if there is none
    links_per_minute: int = Field(default=120, ge=1)
    smtp_host: str | None = None
    smtp_port: int = Field(default=587, ge=1, le=65_535)
    smtp_security: Literal["starttls", "tls", "none"] = "starttls"
    smtp_user: str | None = None
    smtp_password: SecretStr = SecretStr("")
    mail_from: str | None = None
    oidc_issuer: AnyHttpUrl | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr = SecretStr("")

    @field_validator("plugins", mode="before")
    @classmethod
    def _as_in_path(cls, given: Any) -> Any:
        return [each for each in given.split(os.pathsep) if each] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _ways_in_are_whole(self) -> Self:
        for name, others in _NEEDED_WITH.items():
            if getattr(self, name) and (missing := [each for each in others if not getattr(self, each)]):
                raise ValueError(f"TRUEBOARD_{name.upper()} needs TRUEBOARD_{missing[0].upper()} too")
        return self

    @property
    def public_address(self) -> str:
        """What links begin with. A request's own Host header is the sender's to choose, so it is never used."""
        return str(self.public_url or "http://127.0.0.1:8000").rstrip("/")

    @property
    def links_are_local(self) -> bool:
        return self.public_url is None or self.public_url.host in ("127.0.0.1", "localhost", "[::1]")

    @property
    def ways_in(self) -> set[str]:
        """The ways in which a person can prove their address."""
        return {name for name, is_set in (("mail", self.smtp_host), ("sso", self.oidc_issuer)) if is_set}

    @property
    def database(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        path = self.home.expanduser().absolute() / "trueboard.db"
        return f"sqlite:///{quote(str(path), safe='/:')}"
