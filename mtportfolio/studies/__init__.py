"""Sets of runs that answer a question: backtests, comparisons, sweeps and sensitivities."""
