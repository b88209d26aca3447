"""The server's settings. Each is read from TRUEBOARD_<NAME>, and docs/operating.md lists them."""

from pathlib import Path
from urllib.parse import quote

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TRUEBOARD_", env_ignore_empty=True)

    home: Path = Path("~/.trueboard")
    database_url: SecretStr | None = None
    pool_cache_mb: int = Field(default=512, ge=0)
    registrations_per_minute: int = Field(default=1200, ge=1)
    failed_sign_ins_per_minute: int = Field(default=600, ge=1)
    refused_uploads_per_minute: int = Field(default=300, ge=1)
    log_requests: bool = True

    @property
    def database(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        path = self.home.expanduser().absolute() / "trueboard.db"
        return f"sqlite:///{quote(str(path), safe='/:')}"
