"""Inside a job: prints the account and key of the datastore, as azureml-core gets them with the token of the job."""

import os
from datetime import UTC, datetime, timedelta

from azureml.core import Datastore, Workspace
from azureml.core.authentication import AzureMLTokenAuthentication

address = [os.environ[f"AZUREML_ARM_{name}"] for name in ("SUBSCRIPTION", "RESOURCEGROUP", "WORKSPACE_NAME")]
token = AzureMLTokenAuthentication(os.environ["AZUREML_RUN_TOKEN"], datetime.now(UTC) + timedelta(days=1))
store = Datastore.get(Workspace(*address, auth=token, _disable_service_check=True), "workspaceblobstore")
print(store.account_name, store.account_key)
