"""For the agents that talk to many providers."""

from collections.abc import Sequence

from matins.model.login import Provider

AWS_KEYS = ("AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
AWS_DETAILS = (
    "AWS_PROFILE",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
)
GOOGLE_DETAILS = (
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_CLOUD_PROJECT_ID",
    "GOOGLE_CLOUD_LOCATION",
    "GOOGLE_APPLICATION_CREDENTIALS",
)

_PLAIN = (
    "ant-ling baseten cerebras deepseek fireworks groq meta minimax minimax-cn mistral nvidia openrouter "
    "qwen-token-plan qwen-token-plan-cn qwen-token-plan-individual qwen-token-plan-individual-cn "
    "qwen-token-plan-team qwen-token-plan-team-cn radius together typesafe xai xiaomi xiaomi-token-plan-ams "
    "xiaomi-token-plan-cn xiaomi-token-plan-sgp zai zai-coding-cn"
)
# A provider that goes by several names has spaces between them.
COMMON = (
    *(Provider(name, (name.upper().replace("-", "_") + "_API_KEY",)) for name in _PLAIN.split()),
    Provider("amazon-bedrock", AWS_KEYS, ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME",), AWS_DETAILS),
    Provider("google-vertex", ("GOOGLE_CLOUD_API_KEY",), details=GOOGLE_DETAILS),
    Provider(
        "azure",
        ("AZURE_OPENAI_API_KEY",),
        ("AZURE_OPENAI_BASE_URL", "AZURE_OPENAI_RESOURCE_NAME"),
        ("AZURE_OPENAI_API_VERSION", "AZURE_OPENAI_DEPLOYMENT_NAME_MAP"),
    ),
    Provider(
        "cloudflare-workers-ai cloudflare-ai-gateway",
        ("CLOUDFLARE_API_KEY",),
        details=("CLOUDFLARE_ACCOUNT_ID", "CLOUDFLARE_GATEWAY_ID"),
    ),
    Provider("huggingface", ("HF_TOKEN",)),
    Provider("kimi-coding", ("KIMI_API_KEY",)),
    Provider("moonshotai moonshotai-cn", ("MOONSHOT_API_KEY",)),
    Provider("opencode opencode-go", ("OPENCODE_API_KEY",)),
    Provider("vercel-ai-gateway vercel", ("AI_GATEWAY_API_KEY",)),
)


def named(args: Sequence[str], model: str | None) -> str | None:
    """The provider that a profile chooses: "" if its model does not tell, None if it leaves all to the agent."""
    if "--provider" in args[:-1]:
        return args[args.index("--provider") + 1]
    if model:
        return model.partition("/")[0] if "/" in model else ""
    return None
