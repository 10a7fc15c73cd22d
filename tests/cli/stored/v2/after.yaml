stack: platform
vars: {dns: v1.11.4-eksbuild.10}
clusters:
  - {name: canary, eks: {region: us-east-1}, labels: {canary: "true"}}
  - {name: prod, eks: {region: us-east-1}}
  - {name: eu, aks: {subscription: 00000000-0000-0000-0000-000000000000, resourceGroup: platform}, kube: {context: eu}}
placements: [{name: all, selector: {trueup/provider: eks}, waves: [{canary: "true"}]}]
eksAddons:
  - {name: coredns, placement: all, version: "${var.dns}", configurationValues: {replicaCount: 3}, tags: {team: core}}
  - {name: eks-pod-identity-agent, clusters: [prod]}
  - {name: aws-ebs-csi-driver, clusters: [prod], role: recommended}
aksTags: [{tags: {team: edge, owner: {default: nobody}}}]
proxyGroups:
  - {name: out, type: egress, mode: standalone, replicas: 2, egress: [{name: db, fqdn: db.tail1234.ts.net, ports: [5432]}]}
runnerScaleSets:
  - {name: linux, namespace: runners, githubConfigUrl: "https://github.com/acme", githubConfigSecret: {github_token: {fromEnv: TOKEN}}, maxRunners: 4}
