# Follows python.Dockerfile when there are packages. pip and the host's settings for it,
# which may hold passwords, stay in a stage that is no part of the result.
FROM python AS install
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends -o Dpkg::Use-Pty=0 \
    python3-pip-whl fonts-wqy-microhei
COPY pip.sh host/ /build/
COPY shipped.txt /build/
RUN sh /build/pip.sh /build/shipped.txt
COPY requirements.txt /build/
RUN sh /build/pip.sh /build/requirements.txt
COPY site/ /build/site/
RUN site=$(python3 -c 'import site; print(site.getsitepackages()[0])') \
 && mkdir -p "$site" && cp -r /build/site/. "$site" \
 && mkdir -p /usr/local/share/fonts \
 && mv /usr/share/fonts/truetype/wqy/wqy-microhei.ttc /usr/local/share/fonts/ \
 && cp /usr/share/doc/fonts-wqy-microhei/copyright /usr/local/share/fonts/wqy-microhei.copyright \
 && python3 -m compileall -q "$site/_brz_charts" \
 && python3 -c 'import _brz_charts.fonts; _brz_charts.fonts.build_cache()'

FROM python
COPY --from=install /usr/local /usr/local
