import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.pulsar.client.api.v5.Message;
import org.apache.pulsar.client.api.v5.Producer;
import org.apache.pulsar.client.api.v5.PulsarClient;
import org.apache.pulsar.client.api.v5.PulsarClientException;
import org.apache.pulsar.client.api.v5.QueueConsumer;
import org.apache.pulsar.client.api.v5.config.SubscriptionInitialPosition;
import org.apache.pulsar.client.api.v5.schema.Schema;

/** Pulsar 5's new client, which alone can use a scalable topic. It is driven as Driver is. */
public final class ScalableDriver {
    private final PulsarClient client;
    private final List<AutoCloseable> held = new ArrayList<>();

    private ScalableDriver(PulsarClient client) {
        this.client = client;
    }

    /** Takes the service URL. */
    public static void main(String[] args) throws Exception {
        try (PulsarClient client =
                        PulsarClient.builder().serviceUrl(args[0]).operationTimeout(Duration.ofSeconds(10)).build();
                BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
            ScalableDriver driver = new ScalableDriver(client);
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                String[] words = Arrays.stream(line.split(" "))
                        .map(word -> URLDecoder.decode(word, StandardCharsets.UTF_8))
                        .toArray(String[]::new);
                System.out.println("= " + driver.run(words));
            }
        } catch (Exception failure) {
            failure.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }

    private Object run(String[] words) throws Exception {
        String topic = words[1];
        return switch (words[0]) {
            case "send" -> send(topic, Integer.parseInt(words[2]));
            case "receive" -> receive(topic, words[2]);
            // It takes what its queue holds, and acknowledges nothing.
            case "hold-consumer" -> held.add(consumer(topic, words[2]));
            case "stop" -> {
                for (AutoCloseable each : held) {
                    each.close();
                }
                held.clear();
                yield "stopped";
            }
            default -> throw new IllegalArgumentException("no such command: " + words[0]);
        };
    }

    /** How many messages, each with a key of its own, the brokers take before they refuse one. */
    private int send(String topic, int count) {
        int sent = 0;
        try (Producer<byte[]> producer = client.newProducer(Schema.bytes()).topic(topic).create()) {
            for (; sent < count; sent++) {
                producer.newMessage().key("key-" + sent).value(new byte[100]).send();
            }
        } catch (PulsarClientException refusal) {
            // The count says it.
        }
        return sent;
    }

    private QueueConsumer<byte[]> consumer(String topic, String subscription) throws PulsarClientException {
        return client.newQueueConsumer(Schema.bytes()).topic(topic).subscriptionName(subscription)
                .subscriptionInitialPosition(SubscriptionInitialPosition.EARLIEST)
                .acknowledgmentGroupTime(Duration.ZERO).subscribe();
    }

    /** How many messages arrive before a pause. */
    private int receive(String topic, String subscription) throws PulsarClientException {
        int received = 0;
        try (QueueConsumer<byte[]> consumer = consumer(topic, subscription)) {
            for (Message<byte[]> next; (next = consumer.receive(Duration.ofSeconds(4))) != null; received++) {
                consumer.acknowledge(next.id());
            }
        }
        return received;
    }
}
