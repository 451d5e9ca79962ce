package pulsarscope.extension;

import static javax.servlet.http.HttpServletResponse.SC_BAD_REQUEST;

import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.pulsar.common.naming.NamespaceName;
import org.apache.pulsar.common.naming.TopicName;

/** The subscription that a request names. */
record Target(TopicName topic, String subscription) {
    private static final Pattern UNLOAD_PATH = Pattern.compile(
            "/v1/(persistent|non-persistent)/([^/]+)/([^/]+)/([^/]+)/subscription/([^/]+)/unload");

    /** Takes the path as it was sent, because in a decoded one a name's slash looks like a separator. */
    static Optional<Target> parse(String rawPath) {
        Matcher path = UNLOAD_PATH.matcher(rawPath);
        if (!path.matches()) {
            return Optional.empty();
        }
        try {
            NamespaceName namespace = NamespaceName.get(decode(path.group(2)), decode(path.group(3)));
            TopicName topic = TopicName.get(path.group(1), namespace, decode(path.group(4)));
            // Twice, as on Pulsar's own subscription routes.
            return Optional.of(new Target(topic, decode(decode(path.group(5)))));
        } catch (IllegalArgumentException invalid) {
            throw new Refusal(SC_BAD_REQUEST, "Invalid name in the path: " + invalid.getMessage());
        }
    }

    private static String decode(String segment) {
        // URLDecoder is for forms, where a plus is a space.
        return URLDecoder.decode(segment.replace("+", "%2B"), StandardCharsets.UTF_8);
    }
}
