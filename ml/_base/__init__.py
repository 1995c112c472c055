"""What the tree estimators share: inputs, parameters, saved states and exports."""
