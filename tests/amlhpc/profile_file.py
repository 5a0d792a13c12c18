import json


def profiles(azure, current=None, **workspaces):
    """The text of amlhpc's config.json, with a profile for each workspace."""
    clusters = {}
    for name, workspace in workspaces.items():
        known = azure.description["workspaces"][workspace]
        clusters[name] = {
            "subscription": known["SUBSCRIPTION"],
            "resource_group": known["CI_RESOURCE_GROUP"],
            "workspace": workspace,
        }
    return json.dumps({"current": current, "clusters": clusters}, indent=2)
