"""The claims of the two papers, tested numerically."""

from msfeat.reproduce.claim import ClaimResult, run_claim
from msfeat.reproduce.run import CLAIMS, reproduce

__all__ = ["CLAIMS", "ClaimResult", "reproduce", "run_claim"]
