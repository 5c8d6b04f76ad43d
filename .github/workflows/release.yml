# A tag such as v0.1.0 publishes the Debian package with a release, and the image in GitHub's registry.
name: release
on:
  push:
    tags: ['v*']
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: The tag is the project's version
        run: grep -F "project(cometgw VERSION ${GITHUB_REF_NAME#v} " CMakeLists.txt
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  publish:
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - name: Build the image, and the package against the same Debian
        run: |
          docker build -f docker/Dockerfile -t cometgw .
          docker build -f docker/Dockerfile -t cometgw-toolchain --target toolchain .
          docker run --rm -v "$PWD:/src" -w /src cometgw-toolchain \
            sh -c 'cmake -S . -B build -G Ninja && cmake --build build --target package'
      - name: The image starts in a read-only root, is healthy, and stops cleanly
        run: |
          docker run --detach --name trial --read-only --cap-drop ALL cometgw
          timeout 60 sh -c 'until docker exec trial cometgw health; do sleep 1; done'
          docker stop --time 30 trial
          test "$(docker wait trial)" = 0
      - name: Publish the image
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for tag in "${GITHUB_REF_NAME#v}" latest; do
            docker tag cometgw "ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
            docker push "ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
          done
      - name: Publish the package
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes build/cometgw_*.deb
