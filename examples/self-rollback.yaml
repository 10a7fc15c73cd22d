# yaml-language-server: $schema=../docs/trueup.schema.json
# A rollout that undoes itself. With no cloud account: install, make the next change set off an alarm, and upgrade.
#   trueup apply --sandbox -f examples/self-rollback.yaml
#   trueup sandbox degrade coredns --check pager -f examples/self-rollback.yaml
#   trueup apply --sandbox -f examples/self-rollback.yaml --var coredns=v1.11.4-eksbuild.2   # rolls back, and exits 1
#   trueup apply --sandbox -f examples/self-rollback.yaml --var coredns=v1.11.4-eksbuild.2   # is held, and exits 1
#   trueup apply --sandbox -f examples/self-rollback.yaml --var coredns=v1.11.4-eksbuild.10  # goes through
stack: dns
vars: {coredns: v1.11.3-eksbuild.1}

clusters:
  - {name: dev, eks: {region: us-east-1}, labels: {env: dev}}
  - {name: prod-eu, eks: {region: eu-west-1}, labels: {env: prod}}
  - {name: prod-us, eks: {region: us-east-1}, labels: {env: prod}}

placements:
  - {name: fleet, default: true, waves: [{env: dev}, 1], rollout: {onFailure: rollback}}

checks:
  - {name: cluster, kubernetes: true}
  - {name: pager, alarms: {prefix: "${cluster.name}-"}}

eksAddons:
  - {name: coredns, version: "${var.coredns}"}
