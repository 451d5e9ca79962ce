package pulsarscope.extension;

import java.io.IOException;
import java.util.Optional;
import javax.servlet.Servlet;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.apache.pulsar.broker.PulsarService;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.persistent.PersistentSubscription;
import org.apache.pulsar.broker.service.persistent.PersistentTopic;
import org.apache.pulsar.broker.web.plugin.servlet.AdditionalServletWithPulsarService;
import org.apache.pulsar.common.configuration.PulsarConfiguration;
import org.eclipse.jetty.servlet.ServletHolder;
import org.slf4j.LoggerFactory;

/**
 * What the broker loads from the NAR. A broker does not start if this class fails to load, so it is
 * compiled for Java 8, and touches the others only once it knows that they can work.
 */
public final class Extension implements AdditionalServletWithPulsarService {
    private PulsarService pulsar;

    @Override
    public void loadConfig(PulsarConfiguration configuration) {
        // There are no settings.
    }

    @Override
    public void setPulsarService(PulsarService pulsar) {
        this.pulsar = pulsar;
    }

    @Override
    public String getBasePath() {
        return "/admin/pulsarscope";
    }

    /** What a broker asks for from 4.0.10 and 4.2 on. */
    public Object getServletInstance() {
        return servlet();
    }

    @Override
    public ServletHolder getServletHolder() {
        return new ServletHolder(servlet());
    }

    private Servlet servlet() {
        try {
            PersistentTopic.class.getMethod("unloadSubscription", String.class);
            Subscription.class.getMethod("disconnect", Optional.class);
            PersistentSubscription.class.getMethod("resumeAfterFence");
            return new Routes(pulsar);
        } catch (ReflectiveOperationException | LinkageError lack) {
            LoggerFactory.getLogger(Extension.class).warn(
                    "The pulsarscope extension needs Pulsar 4.0 or later, and stays out of service: {}",
                    lack.toString());
            return new OutOfService();
        }
    }

    @Override
    public void close() {
        // Nothing is held.
    }

    /** Answers as a broker without the extension does. */
    private static final class OutOfService extends HttpServlet {
        private static final long serialVersionUID = 1;

        @Override
        protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException {
            response.sendError(HttpServletResponse.SC_NOT_FOUND);
        }
    }
}
