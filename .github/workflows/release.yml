# A tag such as v0.1.0 makes a release. Started by hand, this only builds and tests one.
# With the variable IMAGE_REPOSITORY and the secrets REGISTRY_USER and REGISTRY_PASSWORD, it pushes the image too.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  IMAGE_REPOSITORY: ${{ vars.IMAGE_REPOSITORY }}

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: |
          id="$(cargo pkgid pulsarscope)"
          test "$GITHUB_REF_NAME" = "v${id##*[@#]}"
      - name: Install the tools
        run: |
          sudo apt-get update
          sudo apt-get install --yes buildah ca-certificates maven musl-tools
      - uses: mamba-org/setup-micromamba@v2
      - name: Build
        run: cargo xtask dist --repository "${IMAGE_REPOSITORY:-pulsarscope}"
      - name: Install what was built, and use it
        # It mounts the image read-only, which takes root.
        run: sudo --preserve-env=HOME,JAVA_HOME env "PATH=$PATH" target/debug/xtask test-dist
      - name: Add checksums
        working-directory: target/dist
        run: sha256sum pulsarscope-* > SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: target/dist
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - name: Push the image
        if: env.IMAGE_REPOSITORY != ''
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          buildah login --username "$REGISTRY_USER" --password-stdin "${IMAGE_REPOSITORY%%/*}" <<< "$REGISTRY_PASSWORD"
          image="$(buildah pull --quiet "oci-archive:$(echo ./*.oci.tar)")"
          buildah push "$image" "docker://$IMAGE_REPOSITORY:${GITHUB_REF_NAME#v}"
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./*
