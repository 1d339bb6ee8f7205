"""The shape of a metric, in `base`. Any other module here is a plug-in that needs no registering."""
