"""Backtest portfolios with multitask exponentiated gradient."""

from pkgutil import extend_path

# Python started in the checkout's root finds this folder first. The installed copy supplies
# `strategies`, `data_sources` and `reports`.
__path__ = extend_path(__path__, __name__)
