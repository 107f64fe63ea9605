# A server, and the command line. From the root of the checkout:
#
#   CGO_ENABLED=0 go build -o deployments/image/roost .
#   docker build -t roost deployments/image
FROM scratch
# A new volume takes its owner from this directory.
COPY --chown=9620:9620 data /var/lib/roost
COPY roost /usr/bin/roost
USER 9620:9620
# There is no other place to write.
ENV ROOST_DATA=/var/lib/roost TMPDIR=/var/lib/roost
EXPOSE 9620
ENTRYPOINT ["/usr/bin/roost"]
# It does not start until it is given --tls-cert and --tls-key, or --allow-cleartext.
CMD ["server", "--listen", ":9620"]
