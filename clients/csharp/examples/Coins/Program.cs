// A player of the game in examples/coins, which takes three coins and leaves. Game.cs is from `afterimage gen cs`.

using System;
using System.Threading;
using Afterimage;
using Game;

using var client = await Client.ConnectAsync(args.Length > 0 ? args[0] : "http://localhost:7777", GameSchema.Instance);
var runners = client.View<Runner>();
var coins = client.View<Coin>();
int taken = 0;

// The same step as the server's, so that the runner answers at once.
client.Predict((Step step, Entity _, ref Runner runner, Stick stick) =>
    runner.Pos += stick.Way.Normalize() * (8 * step.Dt));

client.Inbox<Taken>().Received += message =>
{
    if (runners.Get(message.By) is { IsOwned: true } own) Console.WriteLine($"coin {++taken} at {own.Value.Pos}");
};

while (taken < 3 && client.Update())
{
    foreach (var own in runners.Owned)
    {
        Vec2 way = default;
        foreach (var coin in coins.All)
        {
            Vec2 to = coin.Value.Pos - own.Value.Pos;
            if (way == default || to.Length < way.Length) way = to;
        }
        client.Outbox<Stick>().Set(new Stick { Way = way.Normalize() });
    }
    Thread.Sleep(16);
}

Console.WriteLine(client.Error?.Message
    ?? $"done over {client.Transport}, with {client.Stats.Corrections} corrections");
return client.Error == null ? 0 : 1;
