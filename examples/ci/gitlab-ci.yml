# Copy to .gitlab-ci.yml in the project that holds trueup.yaml, and add an hourly pipeline schedule.
# trueup's docs/ci.md lists the variables and the cloud identities that it needs.
variables:
  # REPLACE all three: the address of trueup's releases, a version, and the checksum of its x86_64-unknown-linux-gnu archive.
  TRUEUP_RELEASES: REPLACE_WITH_URL
  TRUEUP_VERSION: REPLACE_WITH_VERSION
  TRUEUP_SHA256: REPLACE_WITH_CHECKSUM

workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

stages: [validate, plan, apply]

default:
  image: buildpack-deps:trixie-curl

# Has no cloud token, so a fork's merge request gets this far.
validate:
  stage: validate
  script:
    - |
      name=trueup-$TRUEUP_VERSION-x86_64-unknown-linux-gnu
      curl --fail --silent --show-error --location --remote-name "$TRUEUP_RELEASES/download/v$TRUEUP_VERSION/$name.tar.gz"
      echo "$TRUEUP_SHA256  $name.tar.gz" | sha256sum --check
      mkdir -p .trueup/bin
      tar -xzf "$name.tar.gz" -C .trueup/bin --strip-components 1 "$name/trueup"
    - .trueup/bin/trueup validate
  artifacts:
    paths: [.trueup/bin/trueup]
    expire_in: 1 week

# The tokens last until the job's timeout, and trueup exchanges them again whenever a session ends.
.clouds:
  id_tokens:
    AWS_ID_TOKEN: {aud: sts.amazonaws.com}
    AZURE_ID_TOKEN: {aud: "api://AzureADTokenExchange"}
  timeout: 30m
  variables:
    AWS_ROLE_ARN: $AWS_PLAN_ROLE_ARN
    AZURE_CLIENT_ID: $AZURE_PLAN_CLIENT_ID
  before_script:
    - |
      AWS_WEB_IDENTITY_TOKEN_FILE=$(mktemp)
      AZURE_FEDERATED_TOKEN_FILE=$(mktemp)
      printf %s "$AWS_ID_TOKEN" > "$AWS_WEB_IDENTITY_TOKEN_FILE"
      printf %s "$AZURE_ID_TOKEN" > "$AZURE_FEDERATED_TOKEN_FILE"
      export AWS_WEB_IDENTITY_TOKEN_FILE AZURE_FEDERATED_TOKEN_FILE PATH="$CI_PROJECT_DIR/.trueup/bin:$PATH"

# With no COMMENT_TOKEN, the plan is only in the log. A plan that failed is posted too, so that an older one does
# not stand as if it were current.
comment:
  extends: .clouds
  stage: plan
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  script:
    - |
      code=0
      trueup plan -o markdown > plan.md || code=$?
      cat plan.md
      if [ -n "${COMMENT_TOKEN:-}" ]; then
        curl --fail --silent --show-error --output /dev/null \
          --header "PRIVATE-TOKEN: $COMMENT_TOKEN" --data-urlencode body@plan.md \
          "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi
      exit "$code"

plan:
  extends: .clouds
  stage: plan
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - trueup plan --out plan.json --color always
  artifacts:
    paths: [plan.json]
    expire_in: 1 week

# It runs on each merge and every hour, and refuses a plan with losses. Exit code 3 means that the rest is not due yet.
# Any other failure fails the pipeline, of which GitLab tells its owner.
apply:
  extends: .clouds
  stage: apply
  environment: production
  resource_group: trueup
  timeout: 1h
  variables:
    AWS_ROLE_ARN: $AWS_APPLY_ROLE_ARN
    AZURE_CLIENT_ID: $AZURE_APPLY_CLIENT_ID
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - trueup apply --auto-approve --max-wait 0s --color always || [ $? = 3 ]

# Starting this job approves the plan in the log of the job `plan`, losses included.
apply-losses:
  extends: apply
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
      allow_failure: true
  script:
    - trueup apply plan.json --max-wait 0s --color always || [ $? = 3 ]
