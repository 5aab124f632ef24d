include src/runner/trial/local.mk
