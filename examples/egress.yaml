# yaml-language-server: $schema=../docs/trueup.schema.json
# Try it with no cloud account:  trueup apply --sandbox -f examples/egress.yaml
stack: egress

clusters:
  - {name: prod-us, eks: {region: us-east-1}, kube: cloud}
  - {name: prod-eu, kube: {context: prod-eu}}

proxyClasses:
  - name: default
    # A target behind a subnet router needs the tailnet's routes.
    tailscale: {acceptRoutes: true}
    statefulSet:
      pod:
        tailscaleContainer:
          resources: {requests: {cpu: 100m, memory: 128Mi}}

proxyGroups:
  - name: out
    type: egress
    egress:
      # Workloads reach it at out-db.tailscale.svc.cluster.local:5432.
      - {name: db, fqdn: db.tail1234.ts.net, ports: [5432]}
      - {name: dns, ip: 10.20.0.53, ports: [53, {port: 53, protocol: UDP}]}
