"""Reading a policy, and holding an evaluation to it."""

from bridgecontract.release.policy.reading import load_policy, policy_of
from bridgecontract.release.policy.requirements import deadline_of, requirements_of

__all__ = ["deadline_of", "load_policy", "policy_of", "requirements_of"]
