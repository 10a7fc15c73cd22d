# A tag policy for AKS. `trueup tags` shows who breaks it, and `trueup apply` fixes what a rule can.
#   trueup tags  --sandbox -f examples/tags.yaml
#   trueup apply --sandbox -f examples/tags.yaml
stack: tag-policy

clusters:
  - name: shop
    aks: {subscription: 00000000-0000-0000-0000-000000000000, resourceGroup: retail}
    labels: {env: prod}
  - name: lab
    aks: {subscription: 00000000-0000-0000-0000-000000000000, resourceGroup: research}
    labels: {env: dev}

aksTags:
  - tags:
      env: ${cluster.labels.env}
      team: {default: unassigned}                     # only where it is missing
      cost-center: {renamedFrom: cc, default: "0000"} # each cluster keeps its own value
      provisioner: {renamedFrom: created-by}
      legacy: null                                    # must be absent, whoever set it
      owner: {require: '.+@example\.com'}             # never written, only reported
    pools:
      "*":
        cost-center: {inherit: true}

  - clusters: [shop]
    tags:
      owner: retail@example.com
