# An execute host. Jobs run inside it, so BASE is an image with what they need.
#
#   docker build -t roost-agent -f deployments/image/agent.Dockerfile --build-arg BASE=python:3 deployments/image
ARG BASE=debian:stable-slim
FROM ${BASE}
COPY roost /usr/bin/roost
ENV ROOST_DATA=/var/lib/roost-agent
ENTRYPOINT ["/usr/bin/roost"]
CMD ["agent"]
