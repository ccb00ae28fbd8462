"""The bot's registration in Azure, as the environment gives it."""

from dataclasses import dataclass, field
from importlib.util import find_spec

from bot.environment import Environment
from knowledge.errors import SettingsError
from knowledge.network import Network

_VARIABLES = ("TEAMS_APP_ID", "TEAMS_APP_SECRET", "TEAMS_TENANT_ID")


@dataclass(frozen=True)
class Registration:
    """The bot's app id, secret and tenant, and the addresses of Microsoft's services."""

    app_id: str
    secret: str = field(repr=False)
    tenant: str
    login_url: str
    keys_url: str
    graph_url: str
    network: Network

    @classmethod
    def of(cls, environment: Environment) -> "Registration | None":
        """None if Teams is not set up at all."""
        missing = [name for name in _VARIABLES if name not in environment]
        if len(missing) == len(_VARIABLES):
            return None
        if missing:
            raise SettingsError(f"Teams also needs {' and '.join(missing)}. See docs/teams.md.")
        if not find_spec("microsoft_teams"):
            raise SettingsError("For Teams, install Footnote with its `teams` extra.")
        app_id, secret, tenant = map(environment.__getitem__, _VARIABLES)
        return cls(
            app_id.lower(),
            secret,
            tenant.lower(),
            environment.get("TEAMS_LOGIN_URL", "https://login.microsoftonline.com").rstrip("/"),
            environment.get("TEAMS_KEYS_URL", "https://login.botframework.com/v1/.well-known/keys"),
            environment.get("TEAMS_GRAPH_URL", "https://graph.microsoft.com").rstrip("/"),
            environment.network,
        )
