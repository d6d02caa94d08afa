"""For the agents that talk to many providers."""

from collections.abc import Sequence

_PROVIDERS = (
    "AI_GATEWAY ANTHROPIC ANT_LING AZURE_OPENAI BASETEN CEREBRAS CLOUDFLARE DEEPSEEK FIREWORKS GEMINI "
    "GOOGLE_CLOUD GROQ KIMI META MINIMAX MINIMAX_CN MISTRAL MOONSHOT NVIDIA OPENAI OPENCODE OPENROUTER "
    "QWEN_TOKEN_PLAN QWEN_TOKEN_PLAN_CN QWEN_TOKEN_PLAN_INDIVIDUAL QWEN_TOKEN_PLAN_INDIVIDUAL_CN "
    "QWEN_TOKEN_PLAN_TEAM QWEN_TOKEN_PLAN_TEAM_CN RADIUS TOGETHER TYPESAFE XAI XIAOMI XIAOMI_TOKEN_PLAN_AMS "
    "XIAOMI_TOKEN_PLAN_CN XIAOMI_TOKEN_PLAN_SGP ZAI ZAI_CODING_CN"
)
KEYS = (*(f"{name}_API_KEY" for name in _PROVIDERS.split()), "AWS_BEARER_TOKEN_BEDROCK")


def named(args: Sequence[str], model: str | None) -> str | None:
    """The provider that a profile chooses: "" if its model does not tell, None if it leaves all to the agent."""
    if "--provider" in args[:-1]:
        return args[args.index("--provider") + 1]
    if model:
        return model.partition("/")[0] if "/" in model else ""
    return None
