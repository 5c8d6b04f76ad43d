# The demo's page and back end. The gateway's image is ../Dockerfile.

FROM node:22-slim AS page
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY examples examples
COPY docker/demo/page.mjs docker/demo/
CMD ["node", "docker/demo/page.mjs", "/www"]

FROM maven:3-eclipse-temurin-17 AS backend-build
WORKDIR /src
COPY examples/desk/backend .
RUN mvn --batch-mode --quiet dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory=/app \
 && javac -encoding UTF-8 -classpath '/app/*' -d /app ./*.java

FROM eclipse-temurin:17-jre AS backend
COPY --from=backend-build /app /app
USER 10001:10001
ENTRYPOINT ["java", "-classpath", "/app:/app/*", "Desk"]
