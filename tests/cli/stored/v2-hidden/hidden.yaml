stack: platform
clusters: [{name: us, eks: {region: us-east-1}, kube: {context: us}}]
eksAddons:
  - name: eks-pod-identity-agent
  - name: aws-ebs-csi-driver
    role: {policy: {Statement: [{Effect: Allow, Action: [kms:Decrypt], Resource: "*"}]}}
  - name: amazon-cloudwatch-observability
    configurationValues:
      agent: {password: first, secrets: {db: second}, words: [plain, {fromEnv: PHRASE}]}
proxyGroups:
  - {name: out, type: egress, mode: standalone, egress: [{name: onepassword, ip: 100.64.0.9, ports: [443]}]}
