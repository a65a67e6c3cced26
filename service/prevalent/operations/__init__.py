"""One function a use case. HTTP routes, jobs and the command line all call these."""
