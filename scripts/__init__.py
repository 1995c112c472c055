"""The `loanforest` command: one thin module per subcommand."""
