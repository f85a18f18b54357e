"""What a skill's frontmatter says beyond its searchable text."""

import msgspec


class SkillTraits(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A skill's requirements and invocation flags, the same for every dialect."""

    model_invocable: bool = True
    user_invocable: bool = True
