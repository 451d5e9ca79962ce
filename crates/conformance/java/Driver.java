import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.pulsar.client.api.AuthenticationFactory;
import org.apache.pulsar.client.api.ClientBuilder;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.ConsumerBuilder;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.ProducerBuilder;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.api.Reader;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.api.SubscriptionInitialPosition;
import org.apache.pulsar.client.api.SubscriptionType;

/**
 * Pulsar's own client, driven by the tests. Each line of input is a command and its URL-encoded
 * arguments. Each answer is a line that begins with "= ", usually a count of what the broker allowed.
 */
public final class Driver {
    private final PulsarClient client;
    private Traffic traffic;

    private Driver(PulsarClient client) {
        this.client = client;
    }

    /** Takes the service URL and, if the cluster needs one, a token file. */
    public static void main(String[] args) throws Exception {
        // The client retries some refusals until this timeout.
        ClientBuilder builder = PulsarClient.builder().serviceUrl(args[0]).operationTimeout(6, TimeUnit.SECONDS);
        if (args.length > 1) {
            builder.authentication(AuthenticationFactory.token(Files.readString(Path.of(args[1])).trim()));
        }
        try (PulsarClient client = builder.build();
                BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
            Driver driver = new Driver(client);
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                String[] words = Arrays.stream(line.split(" "))
                        .map(word -> URLDecoder.decode(word, StandardCharsets.UTF_8))
                        .toArray(String[]::new);
                System.out.println("= " + driver.run(words));
            }
        }
    }

    private Object run(String[] words) throws Exception {
        String topic = words[1];
        return switch (words[0]) {
            case "producers" -> open(Integer.parseInt(words[2]), () -> producer(topic).create());
            case "consumers" -> open(Integer.parseInt(words[2]),
                    () -> consumer(topic, words[3]).subscriptionType(SubscriptionType.valueOf(words[4])).subscribe());
            case "subscriptions" -> {
                int[] next = {0};
                yield open(Integer.parseInt(words[2]), () -> consumer(topic, "s" + next[0]++).subscribe());
            }
            case "send" -> send(topic, Integer.parseInt(words[2]), Integer.parseInt(words[3]));
            case "send-twice" -> sendTwice(topic);
            case "receive" -> receive(topic, words[2], Integer.parseInt(words[3]), Boolean.parseBoolean(words[4]));
            case "stored" -> stored(topic);
            case "with-schema" -> open(1, () -> client.newProducer(Schema.STRING).topic(topic).create());
            case "first-publish" -> firstPublish(topic);
            case "start-traffic" -> {
                traffic = new Traffic(producer(topic).sendTimeout(0, TimeUnit.SECONDS).create(),
                        consumer(topic, "traffic").subscribe());
                yield "started";
            }
            case "stop-traffic" -> traffic.stop();
            default -> throw new IllegalArgumentException("no such command: " + words[0]);
        };
    }

    private ProducerBuilder<byte[]> producer(String topic) {
        return client.newProducer().topic(topic).enableBatching(false).sendTimeout(6, TimeUnit.SECONDS);
    }

    private ConsumerBuilder<byte[]> consumer(String topic, String subscription) {
        return client.newConsumer().topic(topic).subscriptionName(subscription)
                .subscriptionType(SubscriptionType.Shared)
                .subscriptionInitialPosition(SubscriptionInitialPosition.Earliest);
    }

    /** How many of these can be open at once. */
    private int open(int wanted, Callable<AutoCloseable> opener) throws Exception {
        List<AutoCloseable> opened = new ArrayList<>();
        try {
            while (opened.size() < wanted) {
                opened.add(opener.call());
            }
        } catch (PulsarClientException refusal) {
            // The count says it.
        }
        for (AutoCloseable each : opened) {
            each.close();
        }
        return opened.size();
    }

    /** How many messages the broker acknowledges before it refuses one. */
    private int send(String topic, int count, int size) {
        int sent = 0;
        try (Producer<byte[]> producer = producer(topic).create()) {
            for (; sent < count; sent++) {
                producer.send(new byte[size]);
            }
        } catch (PulsarClientException refusal) {
            // The count says it.
        }
        return sent;
    }

    /** How many messages are stored after one is sent again, as after a lost acknowledgement. */
    private int sendTwice(String topic) throws Exception {
        for (int attempt = 0; attempt < 2; attempt++) {
            try (Producer<byte[]> producer = producer(topic).producerName("same").create()) {
                producer.newMessage().sequenceId(1).value(new byte[1]).send();
            }
        }
        return stored(topic);
    }

    /** How many messages arrive within the time, asked for one by one. */
    private int receive(String topic, String subscription, int seconds, boolean acknowledge) throws Exception {
        int received = 0;
        try (Consumer<byte[]> consumer = consumer(topic, subscription).receiverQueueSize(1).subscribe()) {
            long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(seconds);
            while (System.nanoTime() < end) {
                Message<byte[]> message = consumer.receive(100, TimeUnit.MILLISECONDS);
                if (message != null) {
                    received++;
                    if (acknowledge) {
                        consumer.acknowledge(message);
                    }
                }
            }
        }
        return received;
    }

    /** Milliseconds from creating a producer to the acknowledgement of its first message. */
    private long firstPublish(String topic) throws Exception {
        long start = System.nanoTime();
        try (Producer<byte[]> producer = producer(topic).create()) {
            producer.send(new byte[1]);
            return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
        }
    }

    /** Numbered messages that flow from a producer to a consumer until they are stopped. */
    private static final class Traffic {
        private final ScheduledExecutorService threads = Executors.newScheduledThreadPool(2);
        private final AtomicInteger sent = new AtomicInteger();
        private final Set<String> received = ConcurrentHashMap.newKeySet();
        private final Producer<byte[]> producer;
        private final Consumer<byte[]> consumer;
        private final Future<?> sending;

        Traffic(Producer<byte[]> producer, Consumer<byte[]> consumer) {
            this.producer = producer;
            this.consumer = consumer;
            sending = threads.scheduleWithFixedDelay(
                    () -> producer.sendAsync(Integer.toString(sent.getAndIncrement()).getBytes(StandardCharsets.UTF_8)),
                    0, 20, TimeUnit.MILLISECONDS);
            threads.submit(() -> {
                while (true) {
                    Message<byte[]> message = consumer.receive();
                    received.add(new String(message.getValue(), StandardCharsets.UTF_8));
                    consumer.acknowledgeAsync(message);
                }
            });
        }

        /** How many were sent, and how many of those arrived. */
        String stop() throws Exception {
            sending.cancel(false);
            long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(90);
            do {
                Thread.sleep(200);
            } while (received.size() < sent.get() && System.nanoTime() < end);
            threads.shutdownNow();
            producer.close();
            consumer.close();
            return sent + " " + received.size();
        }
    }

    private int stored(String topic) throws Exception {
        int count = 0;
        try (Reader<byte[]> reader = client.newReader().topic(topic).startMessageId(MessageId.earliest).create()) {
            while (reader.readNext(1, TimeUnit.SECONDS) != null) {
                count++;
            }
        }
        return count;
    }
}
