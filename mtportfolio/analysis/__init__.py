"""What is worked out from runs: metrics, evidence, audits, checks and sweeps."""
