"""The built-in models and the published weights, as tables that import nothing."""
