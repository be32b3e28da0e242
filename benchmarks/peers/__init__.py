"""One model behind ridgeserve, Flask, MLServer, BentoML and MLflow."""
