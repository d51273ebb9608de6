"""Settings, read from FITLINE_* environment variables. docs/deployment.md explains each."""

import re
from typing import Annotated, Literal, NamedTuple

from platformdirs import user_data_path
from pydantic import Field, PositiveFloat, PositiveInt, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.errors import Problem

MIB = 2**20


class Limits(BaseSettings):
    """How much one request may ask for."""

    model_config = SettingsConfigDict(
        env_prefix="FITLINE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    max_file_bytes: PositiveInt = 256 * MIB
    max_json_bytes: PositiveInt = 32 * MIB
    max_cells: PositiveInt = 30_000_000
    max_table_columns: PositiveInt = 10_000
    max_workbook_cells: PositiveInt = 5_000_000
    max_unzipped_bytes: PositiveInt = 256 * MIB
    max_design_columns: PositiveInt = 1_000
    max_design_work: PositiveInt = 10**12
    max_pairs_plot_columns: PositiveInt = 12
    max_formula_length: PositiveInt = 20_000
    max_formula_depth: PositiveInt = 50
    max_rank_work: PositiveInt = 200_000_000
    max_resamples: PositiveInt = 100_000
    max_bootstrap_work: PositiveInt = 200_000_000
    max_json_rows: PositiveInt = 100_000
    max_groups: PositiveInt = 1_000
    max_grid_rows: PositiveInt = 10_000
    max_folds: PositiveInt = 10_000
    max_lags: PositiveInt = 1_000
    max_robust_iterations: PositiveInt = 1_000
    max_name_length: PositiveInt = 1_000
    max_answer_bytes: PositiveInt = 256 * MIB
    max_request_seconds: PositiveFloat = 300

    def check(self, setting: str, amount: int, what: str, advice: str) -> None:
        """Refuse an `amount` of `what` that is past the limit named `setting`."""
        if amount > (limit := getattr(self, setting)):
            raise Problem(
                "limit_exceeded",
                f"Too many {what}: {amount:,}, where the limit is {limit:,} (FITLINE_{setting.upper()}). {advice}",
            )

    def check_design_work(self, rows: int, columns: int, advice: str) -> None:
        """A design is built a block at a time, so it costs time and not memory."""
        self.check("max_design_work", rows * columns**2, "rows times squared columns in the design", advice)

    def check_json_rows(self, count: int) -> None:
        self.check("max_json_rows", count, "rows for a JSON answer", "Ask for fewer, or for `format=csv`.")


class ApiKey(NamedTuple):
    name: str
    secret: str
    predicts_only: bool = False


class Settings(Limits):
    database_url: str = Field(
        default_factory=lambda: f"sqlite:///{user_data_path('fitline', appauthor=False) / 'fitline.db'}", repr=False
    )
    database_timeout_seconds: PositiveFloat = 5
    memory_store_bytes: PositiveInt = 1024 * MIB
    max_owner_bytes: PositiveInt | None = None
    api_keys: Annotated[list[ApiKey], NoDecode] = Field(default=[], repr=False)
    allow_anonymous: bool = False
    allowed_hosts: Annotated[list[str], NoDecode] = []
    max_running: PositiveInt = 2
    threads: PositiveInt | None = None
    max_waiting: int = Field(default=62, ge=0)
    max_uploads: PositiveInt = 8
    upload_timeout_seconds: PositiveFloat = 20
    keep_alive_seconds: PositiveInt = 75
    path_prefix: str = Field(default="", pattern=r"^(/[A-Za-z0-9._~-]+)*$")
    cors_origins: Annotated[list[str], NoDecode] = []
    data_roots: Annotated[list[tuple[str, str]], NoDecode] = []  # Each is a key's name, or none, and a prefix.
    dask_scheduler: str | None = Field(default=None, pattern=r"^(tcp|tls)://")
    max_queued_jobs: PositiveInt = 100
    max_running_jobs: int = Field(default=1, ge=0)
    max_job_seconds: PositiveFloat = 86_400
    job_lease_seconds: PositiveFloat = 10
    job_ttl_seconds: PositiveInt = 86_400
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("api_keys", mode="before")
    @classmethod
    def _split_keys(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        keys = []
        for entry in filter(None, map(str.strip, value.split(","))):
            name, _, rest = entry.partition(":")
            keys.append(ApiKey(name.strip(), rest.removesuffix(":predict").strip(), rest.endswith(":predict")))
        if not keys or not all(key.name and key.secret for key in keys):
            raise ValueError("write the keys as name:secret or name:secret:predict, separated by commas")
        if len({key.secret for key in keys}) < len(set(keys)):
            raise ValueError("two keys share a secret; give each its own")
        return keys

    @field_validator("data_roots", mode="before")
    @classmethod
    def _split_roots(cls, value: object, info: ValidationInfo) -> object:
        if not isinstance(value, str):
            return value
        roots, names = [], {key.name for key in info.data.get("api_keys", [])} or {""}
        for entry in filter(None, map(str.strip, value.split(","))):
            if not (found := re.fullmatch(r"(?:([^=/]+)=)?((?:file:///|s3://[^/]).*)", entry)):
                raise ValueError("write each root as file:///folder or s3://bucket/prefix, separated by commas")
            if (name := found[1] or "") not in names:
                raise ValueError(
                    "with API keys each root is name=prefix, for a key's name; without them it has no name"
                )
            roots.append((name, found[2]))
        return roots

    @property
    def quota(self) -> int | None:
        """The bytes that one owner may store. Without keys there is one owner, who may have the whole store."""
        return self.max_owner_bytes or (20 * 1024 * MIB if self.api_keys else None)

    def limits(self) -> Limits:
        """The settings without the secrets, as limits go wherever the work goes."""
        return Limits(**self.model_dump(include=set(Limits.model_fields)))

    @field_validator("path_prefix", mode="before")
    @classmethod
    def _one_leading_slash(cls, value: object) -> object:
        return f"/{value.strip('/')}".rstrip("/") if isinstance(value, str) else value

    @field_validator("allowed_hosts", "cors_origins", mode="before")
    @classmethod
    def _split_list(cls, value: object) -> object:
        return value.lower().replace(",", " ").split() if isinstance(value, str) else value
