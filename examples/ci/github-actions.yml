# Copy to .github/workflows/trueup.yml in the repository that holds trueup.yaml.
# trueup's docs/ci.md lists the variables, the environment and the cloud identities that it needs.
name: trueup

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 * * * *" # Each run does what has become due.
  workflow_dispatch:
    inputs:
      allow-delete:
        description: Apply even if the plan has losses, such as deletes
        type: boolean
        default: false

env:
  # REPLACE both, from a release of trueup: its version, and the checksum of its x86_64-unknown-linux-gnu archive.
  # In each job, also replace the owner of the repository that publishes it, and the release's commit.
  TRUEUP_VERSION: REPLACE_WITH_VERSION
  TRUEUP_SHA256: REPLACE_WITH_CHECKSUM
  # Only where the role is assumed. Each cluster's region is in the manifest.
  AWS_LOGIN_REGION: us-east-1

permissions: {}

# A push to a pull request cancels its older plan. Runs that may apply take turns and are never cut short.
concurrency:
  group: trueup-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  # Has no credentials, so a fork's pull request gets this far.
  validate:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: REPLACE_WITH_OWNER/trueup/.github/actions/setup@REPLACE_WITH_COMMIT
        with:
          version: ${{ env.TRUEUP_VERSION }}
          sha256: ${{ env.TRUEUP_SHA256 }}
      - name: Validate
        run: trueup validate

  plan:
    needs: validate
    # Pull requests from forks and from Dependabot get no OIDC token. Never change this to pull_request_target:
    # a manifest can name a kubeconfig, and a kubeconfig can name a program to run.
    if: >-
      github.event_name != 'pull_request' ||
      (github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]')
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    env:
      # With these two, trueup exchanges the job's OIDC token with Azure by itself.
      AZURE_TENANT_ID: ${{ vars.AZURE_TENANT_ID }}
      AZURE_CLIENT_ID: ${{ vars.AZURE_PLAN_CLIENT_ID }}
    outputs:
      changes: ${{ steps.plan.outputs.changes }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: REPLACE_WITH_OWNER/trueup/.github/actions/setup@REPLACE_WITH_COMMIT
        with:
          version: ${{ env.TRUEUP_VERSION }}
          sha256: ${{ env.TRUEUP_SHA256 }}
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: ${{ vars.AWS_PLAN_ROLE_ARN }}
          aws-region: ${{ env.AWS_LOGIN_REGION }}
      - name: Plan
        id: plan
        run: |
          code=0
          trueup plan --detailed-exitcode --out "$RUNNER_TEMP/plan.json" -o markdown > "$RUNNER_TEMP/plan.md" || code=$?
          cat "$RUNNER_TEMP/plan.md" >> "$GITHUB_STEP_SUMMARY"
          case $code in
            0) echo "changes=false" >> "$GITHUB_OUTPUT" ;;
            2) echo "changes=true" >> "$GITHUB_OUTPUT" ;;
            *) exit "$code" ;;
          esac
      # A plan that failed is posted too, so that an older one does not stand as if it were current.
      - name: Comment
        if: ${{ !cancelled() && github.event_name == 'pull_request' && steps.plan.outcome != 'skipped' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("### trueup plan"))) | .id'
          earlier=$(gh api "$issues/$NUMBER/comments" --paginate --jq "$ours" | tail -n 1)
          if [[ -n $earlier ]]; then
            gh api --silent --method PATCH "$issues/comments/$earlier" --field "body=@$RUNNER_TEMP/plan.md"
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field "body=@$RUNNER_TEMP/plan.md"
          fi
      - uses: actions/upload-artifact@v6
        with:
          name: plan
          path: ${{ runner.temp }}/plan.json
          retention-days: 7
          overwrite: true

  apply:
    needs: plan
    if: needs.plan.outputs.changes == 'true' && github.ref == 'refs/heads/main' && github.event_name != 'pull_request'
    runs-on: ubuntu-24.04
    # The AWS session lasts as long. For longer waves, raise this, role-duration-seconds and the role's own limit.
    timeout-minutes: 60
    environment: production
    permissions:
      contents: read
      id-token: write
    env:
      AZURE_TENANT_ID: ${{ vars.AZURE_TENANT_ID }}
      AZURE_CLIENT_ID: ${{ vars.AZURE_APPLY_CLIENT_ID }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: REPLACE_WITH_OWNER/trueup/.github/actions/setup@REPLACE_WITH_COMMIT
        with:
          version: ${{ env.TRUEUP_VERSION }}
          sha256: ${{ env.TRUEUP_SHA256 }}
      - uses: actions/download-artifact@v7
        with:
          name: plan
          path: ${{ runner.temp }}
      # A saved plan counts as approved, losses included. Drop this step if the environment has required reviewers.
      - name: Refuse losses
        if: ${{ !inputs.allow-delete }}
        run: |
          if ! jq --exit-status 'all(.changes[]; .losses == [])' "$RUNNER_TEMP/plan.json" > /dev/null; then
            echo "::error::The plan has losses, which its summary lists. If they are meant, run this workflow with allow-delete."
            exit 1
          fi
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: ${{ vars.AWS_APPLY_ROLE_ARN }}
          aws-region: ${{ env.AWS_LOGIN_REGION }}
          role-duration-seconds: 3600
      # Exit code 3 means that the rest is not due yet. The trap passes on the signal of a cancelled run, so that
      # trueup lets requests in flight finish.
      - name: Apply
        run: |
          trueup apply "$RUNNER_TEMP/plan.json" --max-wait 0s -o markdown >> "$GITHUB_STEP_SUMMARY" &
          trap 'kill $!; wait $!' INT TERM
          wait $! || [[ $? == 3 ]]

  # Nobody watches a scheduled run. To page somebody, replace this step.
  alert:
    needs: [validate, plan, apply]
    if: failure() && github.event_name != 'pull_request'
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      issues: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - name: Open an issue, unless one is open
        run: |
          title="trueup has failed"
          if [[ $(gh issue list --search "\"$title\" in:title" --json number --jq length) == 0 ]]; then
            gh issue create --title "$title" --body "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          fi
