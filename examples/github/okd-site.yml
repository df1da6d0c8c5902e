# Copy to .github/workflows/. Needs a lock file that holds cdktf-okd-site and cdktf-cli, state outside the checkout, a
# runner labelled okd-site that has Terraform, git, gh and jq and reaches the site, and the three secrets below.
name: OKD site

on:
  # Runs this file as it stands on main, whatever a pull request does to it, with a token that may comment.
  pull_request_target:
    branches: [main]
  push:
    branches: [main]

permissions: {}

defaults:
  run:
    shell: bash

env:
  GH_REPO: ${{ github.repository }}
  CHECKPOINT_DISABLE: "1"

jobs:
  # A fork's code is never checked out. Its site file is read as data, on a runner with no secrets.
  files:
    if: github.event_name == 'pull_request_target' && github.event.pull_request.head.repo.full_name != github.repository
    runs-on: ubuntu-latest
    permissions: { contents: read }
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - run: npm ci --ignore-scripts
      - name: Fetch both site files
        env:
          GH_TOKEN: ${{ github.token }}
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD: ${{ github.event.pull_request.head.sha }}
        run: |
          site() { gh api -H "Accept: application/vnd.github.raw" "repos/$GH_REPO/contents/site.yaml?ref=$1"; }
          start=$(gh api "repos/$GH_REPO/compare/$BASE...$HEAD" --jq .merge_base_commit.sha)
          site "$start" > "$RUNNER_TEMP/base.yaml"
          site "$HEAD" > "$RUNNER_TEMP/head.yaml"
      - run: npx okd-site review --base "$RUNNER_TEMP/base.yaml" --head "$RUNNER_TEMP/head.yaml" > review.md
      - uses: actions/upload-artifact@v4
        with: { name: review, path: review.md, overwrite: true }

  # A branch of this repository gets a real plan, which also shows drift and changes to the TypeScript.
  plan:
    if: github.event_name == 'pull_request_target' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, okd-site]
    permissions: { contents: read }
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0, persist-credentials: false }
      - name: Merge the branch into main
        env:
          HEAD: ${{ github.event.pull_request.head.sha }}
        run: git -c user.name=review -c user.email=review@example.invalid merge --no-edit "$HEAD"
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - run: npm ci
      - name: Plan and review
        env:
          PROXMOX_VE_API_TOKEN: ${{ secrets.PROXMOX_VE_API_TOKEN }}
          OPNSENSE_API_KEY: ${{ secrets.OPNSENSE_API_KEY }}
          OPNSENSE_API_SECRET: ${{ secrets.OPNSENSE_API_SECRET }}
          OKD_SITE_PASSPHRASE: ${{ secrets.OKD_SITE_PASSPHRASE }}
        run: |
          # The plan holds the cluster's secrets, so it is neither kept nor uploaded.
          trap 'rm -f cdktf.out/stacks/okd-site/plan' EXIT
          npx cdktf diff
          npx okd-site review cdktf.out/stacks/okd-site/plan > review.md
      - uses: actions/upload-artifact@v4
        with: { name: review, path: review.md, overwrite: true }

  comment:
    needs: [files, plan]
    if: ${{ !cancelled() && github.event_name == 'pull_request_target' }}
    runs-on: ubuntu-latest
    permissions: { pull-requests: write }
    concurrency: okd-site-comment-${{ github.event.pull_request.number }}
    steps:
      - if: contains(needs.*.result, 'success')
        uses: actions/download-artifact@v4
        with: { name: review }
      - name: Keep one comment up to date
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          HEAD: ${{ github.event.pull_request.head.sha }}
        run: |
          # A slow run must not overwrite the review of a later commit.
          newest=$(gh api "repos/$GH_REPO/pulls/$NUMBER" --jq .head.sha)
          [ "$newest" = "$HEAD" ] || exit 0
          [ -f review.md ] || echo "The review failed: $GITHUB_SERVER_URL/$GH_REPO/actions/runs/$GITHUB_RUN_ID" > review.md
          { echo "<!-- okd-site review of $HEAD -->"; cat review.md; } > comment.md
          id=$(gh api --paginate "repos/$GH_REPO/issues/$NUMBER/comments" --jq '.[]
            | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- okd-site review"))) | .id' | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent -X PATCH "repos/$GH_REPO/issues/comments/$id" -F body=@comment.md
          else
            gh api --silent "repos/$GH_REPO/issues/$NUMBER/comments" -F body=@comment.md
          fi

  deploy:
    if: github.event_name == 'push'
    runs-on: [self-hosted, okd-site]
    permissions: { contents: read, pull-requests: read }
    concurrency: okd-site-deploy
    timeout-minutes: 240
    steps:
      - name: Find the reviewed fingerprint
        id: reviewed
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          fail() { echo "::error::$1"; exit 1; }
          pull=$(gh api "repos/$GH_REPO/commits/$GITHUB_SHA/pulls" --jq '[.[] | select(.merged_at)][0] // empty')
          [ -n "$pull" ] || fail "This commit came from no pull request, so nothing was reviewed."
          number=$(jq -r .number <<< "$pull")
          mark="<!-- okd-site review of $(jq -r .head.sha <<< "$pull") -->"
          fingerprint=$(gh api --paginate "repos/$GH_REPO/issues/$number/comments" | jq -r --arg mark "$mark" '.[]
            | select(.user.login == "github-actions[bot]" and (.body | startswith($mark)))
            | .body | capture("Fingerprint: `(?<value>[0-9a-f]{32})`\\s*$").value' | tail -n 1)
          [ -n "$fingerprint" ] || fail "The last commit of pull request $number has no review."
          echo "fingerprint=$fingerprint" >> "$GITHUB_OUTPUT"
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - run: npm ci
      - name: Refuse a state that the next checkout would delete
        run: |
          npx cdktf synth
          jq -e '.terraform.backend.local.path // "/" | startswith("/") and (startswith(env.GITHUB_WORKSPACE + "/") | not)' \
            cdktf.out/stacks/okd-site/cdk.tf.json || { echo "::error::Give the stack a backend outside the checkout."; exit 1; }
      - name: Deploy, if the fresh plan is the reviewed one
        env:
          FINGERPRINT: ${{ steps.reviewed.outputs.fingerprint }}
          PROXMOX_VE_API_TOKEN: ${{ secrets.PROXMOX_VE_API_TOKEN }}
          OPNSENSE_API_KEY: ${{ secrets.OPNSENSE_API_KEY }}
          OPNSENSE_API_SECRET: ${{ secrets.OPNSENSE_API_SECRET }}
          OKD_SITE_PASSPHRASE: ${{ secrets.OKD_SITE_PASSPHRASE }}
        run: npx okd-site up --expect "$FINGERPRINT"
