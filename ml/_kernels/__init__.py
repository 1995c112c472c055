"""The compiled parts that every tree model shares: binning, growing, predicting and explaining."""
