FROM python:3.12-slim

COPY . /source
RUN pip install --no-cache-dir "/source[models]" \
    && rm -r /source \
    && useradd --uid 10001 --create-home trueboard \
    && install --directory --owner trueboard --mode 700 /data

USER 10001
WORKDIR /home/trueboard
ENV TRUEBOARD_HOME=/data
EXPOSE 8000
CMD ["trueboard", "serve", "--host", "0.0.0.0"]
