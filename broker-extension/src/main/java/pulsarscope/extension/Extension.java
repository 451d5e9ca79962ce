package pulsarscope.extension;

import org.apache.pulsar.broker.PulsarService;
import org.apache.pulsar.broker.web.plugin.servlet.AdditionalServletWithPulsarService;
import org.apache.pulsar.common.configuration.PulsarConfiguration;

/** What the broker loads from the NAR. */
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

    @Override
    public Object getServletInstance() {
        return new Routes(pulsar);
    }

    @Override
    public void close() {
        // Nothing is held.
    }
}
