"""The server's settings. Each is read from TRUEBOARD_<NAME>, and docs/operating.md lists them."""

import os
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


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

    @field_validator("plugins", mode="before")
    @classmethod
    def _as_in_path(cls, given: Any) -> Any:
        return [each for each in given.split(os.pathsep) if each] if isinstance(given, str) else given

    @property
    def database(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        path = self.home.expanduser().absolute() / "trueboard.db"
        return f"sqlite:///{quote(str(path), safe='/:')}"
