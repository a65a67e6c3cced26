"""The HTTP service: thin routes over the operations, one module a resource."""
