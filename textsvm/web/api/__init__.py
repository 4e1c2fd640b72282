"""The prediction service.

`endpoints` answers HTTP, behind `access`. It hands each request to `batching`, which scores many at
once with the model that `live_model` keeps current. `contract` has the forms of requests and
replies, from which `openapi` is made, and `monitoring` the figures for Prometheus.
"""
