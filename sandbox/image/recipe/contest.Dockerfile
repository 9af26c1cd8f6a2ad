# Takes the place of packages.Dockerfile in the contest image, which draws no charts.
FROM python AS install
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends -o Dpkg::Use-Pty=0 python3-pip-whl
COPY pip.sh host/ /build/
# Debian 12's pip is older than this option, and does not need it.
RUN sed -i /PIP_USE_DEPRECATED/d /build/pip.sh
COPY shipped.txt /build/
RUN sh /build/pip.sh /build/shipped.txt
COPY requirements.txt /build/
RUN sh /build/pip.sh /build/requirements.txt

FROM python
COPY --from=install /usr/local /usr/local
