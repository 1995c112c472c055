"""From loan records to an investor's decisions: histories, curves, returns, portfolios and their backtest."""
