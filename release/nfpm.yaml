name: slipway
version: ${VERSION}
arch: ${ARCH}
maintainer: The Slipway authors
description: Turns machines you own into a working Kubernetes cluster, from one file
license: Apache-2.0
section: admin
contents:
  - {src: "dist/slipway-linux-${ARCH}", dst: /usr/bin/slipway, expand: true}
  - {src: dist/slipway.bash, dst: /usr/share/bash-completion/completions/slipway}
  - {src: dist/slipway.fish, dst: /usr/share/fish/vendor_completions.d/slipway.fish}
  - {src: dist/slipway.zsh, dst: /usr/share/zsh/vendor-completions/_slipway, packager: deb}
  - {src: dist/slipway.zsh, dst: /usr/share/zsh/site-functions/_slipway, packager: rpm}
  - {src: LICENSE, dst: /usr/share/doc/slipway/copyright}
