"""The core's settings. The gateway adds its own sections to them."""

from typing import Annotated, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from agent.config.features import McpSettings, MemorySettings, RuntimeSettings, WebSettings
from agent.config.models import EngineSettings, ModelName, ModelSettings
from agent.config.section import Section
from agent.language import Language

Risk = Literal["LOW", "MEDIUM", "HIGH"]


def _known_zone(name: str) -> str:
    try:
        return name and ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.strip().lower().replace(" ", "_"):
                return known
        raise ValueError("must be a time zone's name, such as Europe/Madrid") from None


def _without_region(code: object) -> object:
    return code.strip().lower().replace("_", "-").partition("-")[0] if isinstance(code, str) else code


class User(Section):
    language: Annotated[Language, BeforeValidator(_without_region)] = "en"
    """The language of digests and notices."""
    timezone: Annotated[str, AfterValidator(_known_zone)] = ""
    """The owner's time zone, such as Europe/Madrid. Empty means the machine's."""

    @property
    def zone(self) -> ZoneInfo:
        if self.timezone:
            return ZoneInfo(self.timezone)
        import tzlocal

        return tzlocal.get_localzone()


class SecurityRisk(Section):
    enabled: bool = False
    """Have the model grade each of its calls."""
    confirm_at: Risk = "HIGH"
    """The lowest grade that asks."""
    confirm_unknown: bool = True
    """Ask about a call that the model did not grade."""


class Judge(Section):
    enabled: bool = False
    """Check a coding turn's claim to be finished."""
    continue_unfinished: bool = True
    """Check a chat turn that ran tools and then stopped without a question."""
    success_threshold: float = Field(0.6, ge=0, le=1)
    """A lower score sends the turn back."""
    max_iterations: NonNegativeInt = 2
    """How often one turn may be sent back."""
    model: ModelName = ""
    """Empty means super_agent.model, or else the turn's own model."""


class StuckDetection(Section):
    enabled: bool = True
    """Nudge a model that repeats itself, then close its turn."""
    action_repeat: int = Field(4, ge=2)
    """The same call with the same result, this often in a row."""
    error_repeat: int = Field(3, ge=2)
    """The same call failing, this often in a row."""


class SuperAgent(ModelSettings):
    enabled: bool = True
    """Whether the assistant takes the owner's turns."""
    icon: Literal["pebble", "sprout", "ember", "tide", "plum", "moon"] = "pebble"
    """The assistant's avatar in the console."""
    permission_mode: Literal["total", "automatico", "permiso"] = "automatico"
    """What tools may do without asking."""
    allowed_tools: tuple[str, ...] = ()
    """The tools that run unasked in permiso."""
    security_risk: SecurityRisk = Field(default_factory=SecurityRisk)
    judge: Judge = Field(default_factory=Judge)
    stuck_detection: StuckDetection = Field(default_factory=StuckDetection)
    cli_max_iters: NonNegativeInt = 0
    """Steps in a terminal or API turn. 0 means 40."""
    telegram_max_iters: NonNegativeInt = 0
    """Steps in a Telegram turn. 0 means 1000."""
    web_max_iters: NonNegativeInt = 0
    """Steps in a web turn. 0 means 1000."""
    routine_max_iters: NonNegativeInt = 0
    """Steps in a routine's turn. 0 means 1000."""
    a2a_max_iters: NonNegativeInt = 0
    """Steps in a turn that answers another agent. 0 means 20."""
    group_max_iters: NonNegativeInt = 0
    """Steps for each speaker in a room. 0 means 50."""
    job_minutes: PositiveFloat = 60
    """How long a hand-off or a runtime may work before it is cut off."""
    turn_max_tokens: PositiveInt = 3_000_000
    """Tokens in one turn, not counting those read from a provider's cache."""


class FileKinds(Section):
    image: bool = True
    """Whether send_file may hand over images."""
    video: bool = False
    """Likewise videos."""
    audio: bool = False
    """Likewise audio."""
    document: bool = False
    """Likewise documents, such as PDFs, spreadsheets, plain text and zip archives."""


class FileDelivery(Section):
    kinds: FileKinds = Field(default_factory=FileKinds)
    max_mb: PositiveFloat = 20
    """The largest file that send_file hands over."""


class CoreSettings(BaseSettings, Section):
    """config.json, overridden by variables such as DESKHAND_SUPER_AGENT__MODEL."""

    model_config = SettingsConfigDict(env_prefix="DESKHAND_", env_nested_delimiter="__")

    user: User = Field(default_factory=User)
    super_agent: SuperAgent = Field(default_factory=SuperAgent)
    engines: dict[str, EngineSettings] = {}
    file_delivery: FileDelivery = Field(default_factory=FileDelivery)
    memory: MemorySettings = Field(default_factory=MemorySettings)
    web: WebSettings = Field(default_factory=WebSettings)
    mcp: McpSettings = Field(default_factory=McpSettings)
    runtimes: dict[str, RuntimeSettings] = {}

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings
