"""Every setting, each read from the environment as HANDGATE_<NAME>."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from handgate_client.home import default_home
from handgate_models.engines import EngineName
from handgate_models.errors import HandgateError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HANDGATE_", env_ignore_empty=True)

    home: Path = Field(default_factory=default_home)
    database_url: SecretStr | None = None
    encryption_key: SecretStr | None = None
    encryption_key_file: Path | None = None
    admin_key: SecretStr | None = Field(None, min_length=32)
    public_url: str | None = Field(None, pattern=r"^https?://[^/?#\s]+$")

    matcher: EngineName = "pairs"
    starter: Path | None = None
    fpir: float = Field(0.01, gt=0, le=0.1)
    fmr: float = Field(0.001, gt=0, le=0.1)
    auto_refit: bool = True
    refit_delay_s: float = Field(60, ge=0, le=86_400)

    retention_days: float | None = Field(None, gt=0, le=36_500)
    audit_days: float = Field(365, gt=0, le=36_500)
    rate_limit: int = Field(100, gt=0)

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        try:
            return cls(**overrides)
        except ValidationError as error:
            faults = (f"HANDGATE_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
            raise HandgateError("; ".join(faults)) from None
