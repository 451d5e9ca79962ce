package pulsarscope.extension;

import static javax.servlet.http.HttpServletResponse.SC_FORBIDDEN;
import static javax.servlet.http.HttpServletResponse.SC_GATEWAY_TIMEOUT;
import static javax.servlet.http.HttpServletResponse.SC_INTERNAL_SERVER_ERROR;
import static javax.servlet.http.HttpServletResponse.SC_METHOD_NOT_ALLOWED;
import static javax.servlet.http.HttpServletResponse.SC_NOT_FOUND;
import static javax.servlet.http.HttpServletResponse.SC_NO_CONTENT;
import static javax.servlet.http.HttpServletResponse.SC_OK;
import static javax.servlet.http.HttpServletResponse.SC_PRECONDITION_FAILED;
import static javax.servlet.http.HttpServletResponse.SC_SERVICE_UNAVAILABLE;
import static javax.servlet.http.HttpServletResponse.SC_TEMPORARY_REDIRECT;
import static javax.servlet.http.HttpServletResponse.SC_UNAUTHORIZED;

import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.apache.pulsar.broker.PulsarService;
import org.apache.pulsar.broker.authentication.AuthenticationDataSource;
import org.apache.pulsar.broker.namespace.NamespaceEphemeralData;
import org.apache.pulsar.broker.namespace.NamespaceService;
import org.apache.pulsar.broker.web.AuthenticationFilter;
import org.apache.pulsar.common.policies.data.TopicOperation;
import org.apache.pulsar.common.util.ObjectMapperFactory;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The HTTP side: routes, rights, redirects and errors. The broker has authenticated the caller. */
final class Routes extends HttpServlet {
    private static final long serialVersionUID = 1;
    private static final Logger LOG = LoggerFactory.getLogger(Routes.class);
    private static final String CAPABILITIES = "{\"version\":1,\"capabilities\":[\"unload-subscription\"]}";
    private static final int TIMEOUT_SECONDS = 30;

    private final transient PulsarService pulsar;

    Routes(PulsarService pulsar) {
        this.pulsar = pulsar;
    }

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException {
        String path = request.getRequestURI().substring(request.getContextPath().length());
        try {
            if (path.equals("/v1/capabilities")) {
                requireMethod("GET", request, response);
                sendJson(response, SC_OK, CAPABILITIES);
            } else {
                Target target = Target.parse(path).orElseThrow(() -> new Refusal(SC_NOT_FOUND, "No such route"));
                requireMethod("PUT", request, response);
                unload(target, request, response);
            }
        } catch (Refusal refusal) {
            sendReason(response, refusal.status, refusal.getMessage());
        } catch (ExecutionException | RuntimeException failure) {
            LOG.error("Failed to serve {}", request.getRequestURI(), failure);
            sendReason(response, SC_INTERNAL_SERVER_ERROR, failure.getMessage());
        }
    }

    private void unload(Target target, HttpServletRequest request, HttpServletResponse response)
            throws ExecutionException {
        authorize(target, request);
        Exclusions.reason(target, pulsar.getConfiguration().getReplicatorPrefix()).ifPresent(reason -> {
            throw new Refusal(SC_METHOD_NOT_ALLOWED,
                    "Subscription " + target.subscription() + " is never unloaded: " + reason);
        });
        Optional<NamespaceEphemeralData> owner = otherOwner(target);
        if (owner.isPresent()) {
            redirect(owner.get(), request, response);
            return;
        }
        await(new Unloader(pulsar).unload(target));
        LOG.info("[{}] Unloaded subscription {} of {}", role(request), target.subscription(), target.topic());
        response.setStatus(SC_NO_CONTENT);
    }

    private void authorize(Target target, HttpServletRequest request) throws ExecutionException {
        if (!pulsar.getConfiguration().isAuthenticationEnabled()
                || !pulsar.getBrokerService().isAuthorizationEnabled()) {
            return;
        }
        String role = role(request);
        AuthenticationDataSource credentials =
                (AuthenticationDataSource) request.getAttribute(AuthenticationFilter.AuthenticatedDataAttributeName);
        if (role == null || !await(pulsar.getBrokerService().getAuthorizationService().allowTopicOperationAsync(
                target.topic(), TopicOperation.UNLOAD, request.getHeader("X-Original-Principal"), role, credentials))) {
            throw new Refusal(SC_FORBIDDEN, "Unloading a subscription needs the right to unload " + target.topic());
        }
    }

    private static String role(HttpServletRequest request) {
        return (String) request.getAttribute(AuthenticationFilter.AuthenticatedRoleAttributeName);
    }

    /** Empty if this broker is the owner. Only reads ownership: a lookup would assign the bundle. */
    private Optional<NamespaceEphemeralData> otherOwner(Target target) throws ExecutionException {
        NamespaceService namespaces = pulsar.getNamespaceService();
        if (await(namespaces.isServiceUnitOwnedAsync(target.topic()))) {
            return Optional.empty();
        }
        NamespaceEphemeralData owner =
                await(namespaces.getBundleAsync(target.topic()).thenCompose(namespaces::getOwnerAsync))
                        .orElseThrow(() -> Unloader.notLoaded(target));
        // While it takes or gives up the bundle, a broker would redirect to itself.
        boolean self = owner.getHttpUrl() == null
                ? owner.getHttpUrlTls() != null && owner.getHttpUrlTls().equals(pulsar.getWebServiceAddressTls())
                : owner.getHttpUrl().equals(pulsar.getWebServiceAddress());
        return self ? Optional.empty() : Optional.of(owner);
    }

    private static void redirect(
            NamespaceEphemeralData owner, HttpServletRequest request, HttpServletResponse response) {
        String scheme = request.getScheme();
        String address = scheme.equalsIgnoreCase("https") ? owner.getHttpUrlTls() : owner.getHttpUrl();
        if (address == null) {
            throw new Refusal(SC_PRECONDITION_FAILED, "The topic's owner has no " + scheme + " address");
        }
        response.setStatus(SC_TEMPORARY_REDIRECT);
        response.setHeader("Location", address + request.getRequestURI());
    }

    private static void requireMethod(String method, HttpServletRequest request, HttpServletResponse response) {
        if (!request.getMethod().equals(method)) {
            response.setHeader("Allow", method);
            throw new Refusal(SC_METHOD_NOT_ALLOWED, "This route takes only " + method);
        }
    }

    private static <T> T await(CompletableFuture<T> future) throws ExecutionException {
        try {
            return future.get(TIMEOUT_SECONDS, TimeUnit.SECONDS);
        } catch (TimeoutException timeout) {
            throw new Refusal(SC_GATEWAY_TIMEOUT, "The broker did not finish in " + TIMEOUT_SECONDS + " seconds");
        } catch (InterruptedException interruption) {
            Thread.currentThread().interrupt();
            throw new Refusal(SC_SERVICE_UNAVAILABLE, "The broker is stopping");
        } catch (ExecutionException failure) {
            if (failure.getCause() instanceof Refusal refusal) {
                throw refusal;
            }
            // Authorization providers refuse with a status too, and say 401 for a missing right.
            int status = statusOf(failure.getCause()).orElseThrow(() -> failure);
            throw new Refusal(status == SC_UNAUTHORIZED ? SC_FORBIDDEN : status, failure.getCause().getMessage());
        }
    }

    /** That of a WebApplicationException, which Pulsar 4 takes from javax and Pulsar 5 from jakarta. */
    private static Optional<Integer> statusOf(Throwable failure) {
        try {
            Method getResponse = failure.getClass().getMethod("getResponse");
            Object response = getResponse.invoke(failure);
            return Optional.of((Integer) getResponse.getReturnType().getMethod("getStatus").invoke(response));
        } catch (ReflectiveOperationException another) {
            return Optional.empty();
        }
    }

    private static void sendReason(HttpServletResponse response, int status, String reason) throws IOException {
        Map<String, String> body = Map.of("reason", reason == null ? "See the broker's log" : reason);
        sendJson(response, status, ObjectMapperFactory.getMapper().writer().writeValueAsString(body));
    }

    private static void sendJson(HttpServletResponse response, int status, String json) throws IOException {
        response.setStatus(status);
        response.setContentType("application/json");
        response.getOutputStream().write(json.getBytes(StandardCharsets.UTF_8));
    }
}
